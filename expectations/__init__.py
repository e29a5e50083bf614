"""The gates' rules and hard bounds, one suite a module, and the function that runs them."""
