"""TensorFlow's normalizations and softmax."""
