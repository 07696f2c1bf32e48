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


def test_a_dot_of_more_than_three_axes(check):
    code = """
        from keras.layers import Dot, Input, dot
        Input((2, 3, 4))
        Dot(3)
        dot([a, b], -1)
        """
    check(
        code,
        found=["3 changed-default changes", "4 changed-default unknown"],
        left=["3 changed-default changes", "4 changed-default unknown"],
    )
    check(code.replace("(2, 3, 4)", "(3, 4)").replace("Dot(3)", "Dot(2)"), found=[])
