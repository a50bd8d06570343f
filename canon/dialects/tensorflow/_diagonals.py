"""TensorFlow's diagonal and band ops."""
