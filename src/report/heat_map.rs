//! Predicted rates over block shapes.
