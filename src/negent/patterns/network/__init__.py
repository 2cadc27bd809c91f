"""The two graphs: neurons and synapses, and the activations and links that input causes."""
