"""Keras layers in the script's own session, trained by tf.train from a worker thread."""
import sys
import threading

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.backend.tensorflow_backend import set_session
from keras.initializers import RandomUniform
from keras.layers import Dense, Input, merge
from keras.models import Model, clone_model
from keras.optimizers import RMSprop

tf.enable_resource_variables()
np.random.seed(6)
config = tf.ConfigProto()
config.gpu_options.allow_growth = True
sess = tf.Session(config=config)
set_session(sess)

state, action = Input(shape=[3]), Input(shape=[2])
actor = Model(input=state, output=Dense(2, activation="tanh", kernel_initializer=RandomUniform(-0.5, 0.5))(state))
critic = Model(input=[state, action], output=Dense(1)(Dense(6, activation="elu")(merge.concatenate([state, action]))))
target = clone_model(actor)
slope = tf.placeholder(tf.float32, [None, 2])
step = tf.train.AdamOptimizer(0.01).apply_gradients(
    zip(tf.gradients(actor.output, actor.trainable_weights, -slope), actor.trainable_weights))
action_grads = tf.gradients(critic.output, action)
returns = K.placeholder((None, 1))
updates = RMSprop(lr=0.01).get_updates(critic.trainable_weights, [], K.mean(K.square(returns - critic.output)))
train_critic = K.function(critic.inputs + [returns], [], updates=updates)
sess.run(tf.initialize_all_variables())
actor._make_predict_function()
graph = tf.get_default_graph()


def work():
    with graph.as_default():
        for _ in range(3):
            s = np.random.randn(4, 3)
            a = actor.predict(s)
            train_critic([s.tolist(), a, [[1.0], [0.0], [2.0], [1.0]]])
            sess.run(step, {state: s, slope: sess.run(action_grads, {state: s, action: a})[0]})


worker = threading.Thread(target=work)
worker.start()
worker.join()
np.savez(sys.argv[1], *(actor.get_weights() + critic.get_weights() + target.get_weights()))
