"""The numerics policy: how much of a difference between two results rounding can explain.

No fixed tolerance suits both a deep model and a subtle fault, so it is measured. Both graphs run
again with their roundings disturbed, and a result may differ by a few times what it moved.

    floats.py         the precision of each float dtype, and distances between elements
    disturbance.py    how a rounding is disturbed
    policy.py         the margin that follows, and the presets of the checker and of --verify
"""
