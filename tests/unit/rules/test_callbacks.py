def test_those_that_watch_a_value_are_pinned(check):
    check(
        """
        from keras.callbacks import EarlyStopping, ModelCheckpoint
        from keras.layers import Dense
        EarlyStopping('val_acc'), Dense(1)
        ModelCheckpoint('best.hdf5', period=2)
        """,
        """
        from keras.layers import Dense
        from legacy_grads import pinned
        pinned.EarlyStopping('val_acc'), Dense(1)
        pinned.ModelCheckpoint('best.hdf5', period=2)
        """,
        found=["3 changed-default changes", "4 saved-model crashes"],
    )


def test_tensorboard_loses_arguments(check):
    check(
        """
        import keras
        keras.callbacks.TensorBoard("logs", batch_size=3, write_grads=False)
        keras.callbacks.TensorBoard(embeddings_freq=1, embeddings_data=x)
        """,
        """
        import keras
        from legacy_grads import pinned
        keras.callbacks.TensorBoard("logs")
        pinned.TensorBoard(embeddings_freq=1, embeddings_data=x)
        """,
        found=["2 moved-name crashes", "3 moved-name crashes"],
    )
