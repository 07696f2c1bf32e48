HEAD = "import tensorflow as tf\nfrom legacy_grads import backend as K; K.floatx()\n"


def test_a_session_with_no_variables_becomes_that_of_the_backend(check):
    check(
        f"{HEAD}x = tf.placeholder('float32', (2,))\ng = tf.gradients(x * x, x)\ntf.Session().run(g, {{x: 1}})\n",
        f"{HEAD.splitlines()[1]}\nx = K.placeholder(dtype='float32', shape=(2,))\ng = K.gradients(x * x, x)\n"
        "K.get_session().run(g, {x: 1})\n",
        found=["3 session crashes", "4 symbolic-gradients crashes", "5 session crashes"],
    )


def test_eval_becomes_a_function(check):
    old = f"{HEAD}x = K.placeholder((2,))\nx.eval({{x: 1}})\n"
    check(old, old.replace("x.eval(", "K.get_session().run(x, "), found=["4 session crashes"])


def test_a_session_of_another_graph_is_left(check):
    lines = ["3 session crashes"]
    check(f"{HEAD}K.eval(tf.Session(graph=g))\n", found=lines, left=lines)


SETTINGS = "config = tf.ConfigProto()\nconfig.gpu_options.allow_growth = True\n"
FOUND = ["3 moved-name crashes", "3 session unknown"]


def test_the_settings_of_the_session_of_keras_are_listed_and_do_not_stop_the_script(check):
    new = HEAD + SETTINGS.replace("tf.", "tf.compat.v1.")
    old = f"{HEAD}{SETTINGS}K.set_session(tf.Session(config=config))\n"
    check(old, new, found=[*FOUND, "5 session crashes"], left=["3 session unknown"])


def test_a_session_that_only_sets_up_the_devices_stays(check):
    body = f"{SETTINGS}unused = tf.Session(config=config)\n"
    new = HEAD + body.replace("tf.", "tf.compat.v1.")
    check(HEAD + body, new, found=[*FOUND, "5 moved-name crashes"], left=["3 session unknown"])
