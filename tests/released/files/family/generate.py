def generate(folder, seed, difficulty):
    pass
