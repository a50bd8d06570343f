"""TensorFlow's convolutions and pools."""
