"""MuJoCo scenes, the skills that move the robot in them, and the physics audit."""
