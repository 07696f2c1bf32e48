def test_a_name_that_keras_made_up(check):
    check(
        """
        import keras
        model = keras.Sequential()
        model.get_layer("dense_1")
        logs["val_dense_2_loss"]
        keras.layers.Dense(1, name="dense_3"), "dense_3"
        """,
        found=["3 changed-default changes", "4 changed-default changes"],
        left=["3 changed-default changes", "4 changed-default changes"],
    )
