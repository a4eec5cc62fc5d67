# TOPLEVEL_BINDING.

TOPLEVEL_BINDING = Primitive.toplevel_binding
