"""TensorFlow's gathers and scatters."""
