HEAD = "import tensorflow as tf\nfrom legacy_grads import backend as K\n"


def test_a_switch_is_taken_out(check):
    old = f"{HEAD}tf.compat.v1.disable_eager_execution()\ntf.enable_resource_variables()\nK.eval(tf.float32)\n"
    check(old, f"{HEAD}K.eval(tf.float32)\n", found=["3 graph-mode crashes", "4 graph-mode crashes"])


def test_it_stays_while_there_is_a_graph_beside_keras(check):
    lines = ["3 graph-mode crashes", "4 raw-graph crashes"]
    check(f"{HEAD}tf.compat.v1.disable_eager_execution()\nK.eval(tf.get_variable('w'))\n", found=lines, left=lines)


def test_an_override_of_the_default_graph_moves_to_the_backend(check):
    old = f"{HEAD}with tf.get_default_graph().gradient_override_map({{'Relu': 'Guided'}}):\n    tf.float32\n"
    check(old, old.replace("tf.get_default_graph()", "K"), found=["3 override-map crashes"])


def test_that_of_another_graph_is_left(check):
    lines = ["3 override-map crashes"]
    check(f"{HEAD}with g.gradient_override_map({{}}):\n    pass\n", found=lines, left=lines)
