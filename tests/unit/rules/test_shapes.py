def test_a_dimension_and_a_shape_become_plain_values(check):
    check(
        """
        import keras
        x = keras.Input((3,))
        width = x.shape[1].value
        sizes = x.shape.as_list()
        """,
        """
        import keras
        x = keras.Input((3,))
        width = x.shape[1]
        sizes = list(x.shape)
        """,
        found=["3 moved-name crashes", "4 moved-name crashes"],
    )
