"""Integrated gradients for every output of a tabular model, held in an explainer class."""
import sys

import numpy as np
import keras.backend as KB
import keras.layers as KL
import keras.models as KM


class Explainer(object):
    def __init__(self, model):
        self.model = model
        self.tensors = list(model.inputs)
        if model.uses_learning_phase:
            self.tensors.append(KB.learning_phase())
        self.functions = {}
        for c in range(model.output_shape[-1]):
            g = KB.gradients(self.model.output[:, c], self.model.inputs)
            self.functions[c] = KB.function(inputs=self.tensors, outputs=g)

    def explain(self, sample, target, steps=20):
        path = [np.linspace(0, 1, steps)[:, None] * s for s in sample]
        if len(self.tensors) > len(path):
            path.append(0)
        return np.concatenate([g.mean(0) * s for g, s in zip(self.functions[target](path), sample)])


rs = np.random.RandomState(103)
clinical, genes = KL.Input((3,), name='clinical'), KL.Input((7,), name='genes')
z = KL.Dropout(0.3)(KL.Dense(5, activation='selu')(genes))
z = KL.Dense(6, activation='tanh')(KL.Concatenate()([clinical, z]))
net = KM.Model([clinical, genes], KL.Dense(3, activation='softmax')(z))
net.set_weights([rs.randn(*w.shape) / 2 for w in net.get_weights()])
ig = Explainer(net)
patient = [rs.randn(3), rs.randn(7)]
np.savez(sys.argv[1], attributions=[ig.explain(patient, c) for c in range(3)])
