"""DDPG updates: the critic's action gradient is fed back through the actor."""
import sys

import numpy as np
import tensorflow as tf
import keras.backend as K
from keras.layers import Dense, Input, add
from keras.models import Model
from keras.optimizers import Adam

tf.enable_resource_variables()
rs = np.random.RandomState(108)


class Agent:
    def __init__(self, sess, n_state, n_action):
        self.sess = sess
        self.state = Input(shape=[n_state])
        self.actor = Model(self.state, Dense(n_action, activation='tanh')(Dense(8, activation='relu')(self.state)))
        self.s, self.a = Input(shape=[n_state]), Input(shape=[n_action])
        hidden = Dense(8, activation='tanh')(add([Dense(8)(self.s), Dense(8)(self.a)]))
        self.critic = Model([self.s, self.a], Dense(1)(hidden))
        self.critic.compile(loss='mse', optimizer=Adam(lr=1e-2))
        self.dq_da = tf.gradients(self.critic.output, self.a)
        self.upstream = tf.placeholder(tf.float32, [None, n_action])
        weights = self.actor.trainable_weights
        grads = tf.gradients(self.actor.output, weights, -self.upstream)
        self.optimize = tf.train.AdamOptimizer(1e-3).apply_gradients(zip(grads, weights))
        sess.run(tf.global_variables_initializer())
        for net in (self.actor, self.critic):
            net.set_weights([0.4 * rs.randn(*w.shape) for w in net.get_weights()])

    def learn(self, s, a, r, s2):
        target = r + 0.9 * self.critic.predict([s2, self.actor.predict(s2)])
        loss = self.critic.train_on_batch([s, a], target)
        g = self.sess.run(self.dq_da, feed_dict={self.s: s, self.a: self.actor.predict(s)})[0]
        self.sess.run(self.optimize, feed_dict={self.state: s, self.upstream: g})
        return loss


sess = tf.Session()
K.set_session(sess)
agent = Agent(sess, 3, 2)
losses = [agent.learn(rs.randn(8, 3), rs.uniform(-1, 1, (8, 2)), rs.randn(8, 1), rs.randn(8, 3)) for _ in range(4)]
np.savez(sys.argv[1], losses=losses, actions=agent.actor.predict(rs.randn(4, 3)))
