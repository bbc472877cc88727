"""The MuJoCo workcell, its tasks and its scripted teacher."""
