def test_a_vector_and_a_column_for_a_model_that_is_not_compiled(check):
    check(
        """
        import keras
        model = keras.Sequential([keras.layers.Dense(1, input_dim=1)])
        model.predict(x)
        model.predict(x[:, None])
        """,
        found=["4 changed-default changes"],
        left=["4 changed-default changes"],
    )
