"""Long studies of accuracy, and the problems with known answers that they share with the tests."""
