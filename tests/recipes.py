"""Small recipes, for tests of what the host does with good ones and bad ones."""

from textwrap import dedent

from datafarm.authoring.recipe import load_recipe

PICK_PLACE = load_recipe("pick_place")


def edited(scene="", expert="", judge="", recipe=PICK_PLACE, name=None):
    """Each text is added to the end of its file, so that its functions replace those of the same name."""
    added = {"scene.py": scene, "expert.py": expert, "judge.py": judge}
    sources = {file: f"{recipe.sources[file]}\n{dedent(added[file])}\n" for file in added}
    return recipe.but(sources=sources, name=name or recipe.name)


PUSH = edited(
    name="push",
    scene="""
        def scene(world, rng):
            world.mark("mark", 0.05, (250, 220, 40))
            while True:
                world.scatter([world.object])
                cube, way = world.find(world.object), rng.uniform(-3.14, 3.14)
                behind, ahead = (
                    world.standing(name, cube.x + far * math.cos(way), cube.y + far * math.sin(way))
                    for name, far in ((world.object, -0.03), ("mark", 0.09))
                )
                if not (world.objection("mark", ahead) or world.objection(world.object, behind)):
                    world.put("mark", ahead)
                    return world.instruction

        def goal_states(world):
            return {"on the mark": {world.object: world.resting_on(world.object, "mark")}}

        def near_misses(world):
            return {"beside it": {world.object: shifted(world.resting_on(world.object, "mark"), 0.04)}}

        def sabotages(world):
            return ["carry"]
    """,
    expert="""
        def expert(robot, world):
            mark = world.find("mark")
            robot.push(world.object, mark.x, mark.y)
            robot.retreat()
    """,
    judge="""
        def judge(trace):
            x, y, z = trace.offset(trace.object, "mark")
            return math.hypot(x, y) < 0.012 and not trace.pinched(trace.object)
    """,
)

TIP = edited(
    name="tip",
    scene="""
        def scene(world, rng):
            world.make("cube", "box", (0.03, 0.03, 0.03), (200, 200, 40), 0.015)
            x, y = world.recorded(world.object).x + 0.07, rng.uniform(-0.05, 0.05)
            world.put("cube", world.standing("cube", x, y, math.atan2(y, x) + rng.uniform(-0.2, 0.2)))
            return world.instruction
    """,
    expert="""
        def expert(robot, world):
            cube = world.find("cube")
            lean = 1.0 if robot.can_grasp("cube", 1.0) else -1.0
            robot.grasp("cube", lean)
            tip = -1.57 * lean
            nearer = [cube.x - 0.02 * step for step in range(8)]
            x = [x for x in nearer if robot.can_place(x, cube.y, cube.z, tip=tip)][1]
            robot.place(x, cube.y, cube.z, tip=tip)
            robot.retreat()
    """,
    judge="def judge(trace): return abs(trace.find('cube').tilt - 1.57) < 0.05 and bool(trace.pinched('cube'))",
)

LID = edited(
    name="lid",
    scene="""
        def scene(world, rng):
            world.make("case", "box", (0.14, 0.2, 0.012), (150, 150, 150), 1.0)
            world.make("lid", "box", (0.14, 0.2, 0.006), (50, 50, 50), 0.25)
            world.hinge("lid", "case", Pose(0, 0, 0.009), (0.07, 0, 0.009), (0, 1, 0), (0, 2))
            world.set_joint("lid", rng.uniform(1.0, 1.2))
            world.scatter(["case"], yaws=(-0.4, 0.4))
            return world.instruction
    """,
    expert="""
        from datafarm.authoring.api import Waypoint

        def expert(robot, world):
            start = world.find("lid").joint
            robot.reach(Waypoint(*world.point("lid", (-0.05, 0, 0.05))), gap=0)
            robot.follow([world.point("lid", (-0.05, 0, 0.005), start * left / 6) for left in range(6, -1, -1)])
            robot.retreat()
    """,
    judge="def judge(trace): return trace.find('lid').joint < 0.05 < 0.99 < trace.find('lid', 0).joint",
)

DRAWER = edited(
    name="drawer",
    scene="""
        def scene(world, rng):
            world.make("chest", "box", (0.12, 0.12, 0.07), (120, 80, 40), 2.0)
            world.make("drawer", "bin", (0.11, 0.1, 0.05), (200, 170, 110), 0.1)
            world.make("knob", "box", (0.06, 0.02, 0.02), (20, 20, 20), 0.02)
            world.weld("knob", "drawer", Pose(-0.085, 0, 0.01))
            world.slide("drawer", "chest", Pose(-0.007, 0, 0.005), (-1, 0, 0), (0, 0.09))
            world.scatter(["chest"], graspable=["knob"], yaws=(-0.3, 0.3))
            return world.instruction
    """,
    expert="""
        import math

        def expert(robot, world):
            yaw = world.find("chest").yaw
            robot.grasp("knob", yaw=yaw + 1.57)
            at = robot.tool()
            robot.follow([(at.x - 0.06 * math.cos(yaw), at.y - 0.06 * math.sin(yaw), *at[2:])])
            robot.set_gap(0.05)
            robot.retreat()
    """,
    judge="def judge(trace): return trace.find('drawer').joint > 0.05",
)
