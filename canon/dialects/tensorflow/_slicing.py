"""TensorFlow's slices, joins and pads."""
