def test_the_first_layer_gives_its_batch_to_an_input(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.add(keras.layers.SimpleRNN(2, batch_input_shape=(4, 3, 1), stateful=True))
        model.add(keras.layers.Dense(2, batch_input_shape=(4, 2)))
        """,
        """
        import keras
        model = keras.Sequential()
        model.add(keras.layers.Input(batch_shape=(4, 3, 1)))
        model.add(keras.layers.SimpleRNN(2, stateful=True))
        model.add(keras.layers.Dense(2))
        """,
        found=["3 moved-name crashes", "4 moved-name crashes"],
    )


def test_so_does_the_first_in_a_list(check):
    check(
        """
        import keras
        keras.Sequential([
            keras.layers.Dense(2, input_shape=shape, batch_size=4),
        ])
        """,
        """
        import keras
        keras.Sequential([
            keras.layers.Input(batch_shape=(4, *shape)),
            keras.layers.Dense(2),
        ])
        """,
        found=["3 moved-name crashes"],
    )


def test_in_a_loop_the_first_cannot_be_told(check):
    check(
        """
        import keras
        model = keras.Sequential()
        for size in sizes:
            model.add(keras.layers.Dense(size, batch_input_shape=shape))
        """,
        found=["4 moved-name crashes"],
        left=["4 moved-name crashes", "4 unverified unknown"],
    )


def test_an_input_takes_one_shape(check):
    check(
        "import keras\nkeras.Input(shape=(2, 2), batch_shape=(2, 2))\n",
        "import keras\nkeras.Input(batch_shape=(2, 2))\n",
        found=["2 moved-name crashes"],
    )
