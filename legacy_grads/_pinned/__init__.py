"""What older versions computed, as objects of Keras 3. Migrated code uses them."""
