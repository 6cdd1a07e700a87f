"""One module a widget: control values in, a frame out."""
