"""Rules over several TensorFlow ops. They run before lowering takes their patterns apart."""
