def test_any_name_stays_hdf5(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.save("a.model")
        model.save_weights("b.hdf5", True)
        model.load_weights(path, by_name=True)
        keras.models.load_model(path, compile=False)
        image.save("c.png")
        """,
        """
        import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        pinned.save(model, "a.model")
        pinned.save_weights(model, "b.hdf5", True)
        pinned.load_weights(model, path, by_name=True)
        pinned.load_model(path, compile=False, like="keras2.2.4")
        image.save("c.png")
        """,
        found=["3 saved-model crashes", "4 saved-model crashes", "5 saved-model crashes", "6 saved-model crashes"],
        left=["7 unverified unknown", "8 unverified unknown"],
    )


def test_a_saved_model_of_tf_2_is_left(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.save("folder")
        model.save_weights("b.h5")
        """,
        """
        from tensorflow import keras
        from legacy_grads import pinned
        model = keras.Sequential()
        model.save("folder")
        pinned.save_weights(model, "b.h5")
        """,
        found=["3 saved-model crashes", "4 saved-model crashes"],
        left=["4 saved-model crashes"],
        era="tf2.15",
    )
