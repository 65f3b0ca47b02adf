# The setting of Komatsu et al., Acoustic Event Detection with Classifier Chains, 2021.
