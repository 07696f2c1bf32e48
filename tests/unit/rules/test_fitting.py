def test_generators_and_lists_of_tf_2(check):
    check(
        """
        from tensorflow import keras
        model = keras.Sequential()
        model.fit_generator(rows)
        model.fit(x, [1, 0])
        model.fit(x, y, class_weight=weights)
        """,
        found=["3 moved-name crashes", "5 sample-weights changes"],
        left=["3 moved-name crashes", "4 unverified unknown", "5 sample-weights changes"],
        era="tf2.2",
    )
