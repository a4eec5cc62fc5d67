# TOPLEVEL_BINDING.

TOPLEVEL_BINDING = Primitive.empty_binding
