def test_compile_is_pinned_to_its_keras(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.compile("sgd", "hinge", ["accuracy"])
        model.fit(x, y, 8, 2, 0, [], 0.1)
        model.metrics_names
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.compile(model, "sgd", "hinge", ["accuracy"], like="keras2.2.4")
        model.fit(x, y, 8, 2, 0, [], 0.1)
        model.metrics_names
        """,
        found=["3 changed-default changes"],
    )


def test_tf_keras_is_told_from_standalone_keras(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.compile("adam", "mse")
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.compile(model, "adam", "mse", like="tf1.15")
        """,
        found=["3 changed-default changes"],
    )


def test_generators_go_to_fit(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.fit_generator(rows, 10, nb_epoch=2)
        model.fit_generator(rows, samples_per_epoch=n + 1)
        model.evaluate_generator(generator=rows, steps=3)
        model.predict_generator(rows, 3)
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        model.fit(rows, steps_per_epoch=10, epochs=2)
        model.fit(rows, steps_per_epoch=int(n + 1) // getattr(rows, "batch_size", 1))
        model.evaluate(x=rows, steps=3, verbose=0)
        pinned.predict_generator(model, rows, 3)
        """,
        found=["3 moved-name crashes", "4 moved-name crashes", "5 moved-name crashes", "6 moved-name crashes"],
        left=["5 unverified unknown"],
    )


def test_a_models_added_loss_is_kept(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.add_loss(term)
        model.layers[0].add_loss(term)
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.add_loss(model, term)
        model.layers[0].add_loss(term)
        """,
        found=["3 model-loss crashes", "4 model-loss crashes"],
        left=["5 model-loss crashes"],
    )


def test_target_tensors_need_an_iterator(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.compile("sgd", "mse", target_tensors=[labels])
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.compile(model, "sgd", "mse", target_tensors=[labels], like="keras2.2.4")
        """,
        found=["3 changed-default changes"],
        left=["4 raw-graph crashes"],
    )


def test_images_are_changed_as_they_were(check):
    check(
        """
        from keras.layers import Dense
        from keras.preprocessing.image import ImageDataGenerator
        ImageDataGenerator(rotation_range=9), Dense(1)
        """,
        """
        from keras.layers import Dense
        from legacy_grads import pinned
        pinned.ImageDataGenerator(rotation_range=9), Dense(1)
        """,
        found=["2 moved-name crashes", "3 changed-default crashes"],
    )
