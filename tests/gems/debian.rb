# Debian keeps the files of some gems here. They come last, since a RubyGems of Debian's own lies beside them.
$LOAD_PATH << '/usr/lib/ruby/vendor_ruby'
