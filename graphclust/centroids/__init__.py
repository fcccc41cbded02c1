"""K-means in NumPy, with its restarts side by side. Methods call `embedding.k_means`.

scikit-learn runs one restart at a time, adds up every point in every iteration, and has threads
that spin while they wait. Here the restarts share each matrix product, and a centre is updated
only by the points that joined or left it. docs/performance.md compares the two.
"""
