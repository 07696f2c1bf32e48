import sizes


class Box(object):
    def half(self):
	return sizes.WIDTH / 2
