# Extensions in C are written against CRuby's internals.
raise LoadError, 'cannot load such file -- mkmf (Jacinth does not run C extensions; the ffi library calls C)'
