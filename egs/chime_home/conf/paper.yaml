# The setting of Kukanov et al., Maximal Figure-of-Merit Embedding for Multi-label Audio Classification, 2018.
