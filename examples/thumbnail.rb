# Scales an image down to fit a square, with Java 2D.
#
#   jacinth examples/thumbnail.rb photo.jpg small.png [SIDE]
ENV_JAVA['java.awt.headless'] = 'true'
java_import java.awt.RenderingHints, java.awt.image.BufferedImage, javax.imageio.ImageIO

source, target, side = ARGV
abort "usage: #{$PROGRAM_NAME} IMAGE OUTPUT.png [SIDE]" unless target

image = File.open(source, 'rb') { |file| ImageIO.read(file.to_input_stream) } or abort "#{source} is not an image that Java can read"
scale = [Integer(side || 128).fdiv([image.width, image.height].max), 1].min
width, height = [image.width, image.height].map { |length| [(length * scale).round, 1].max }

small = BufferedImage.new(width, height, BufferedImage::TYPE_INT_ARGB)
graphics = small.create_graphics
graphics.set_rendering_hint(RenderingHints::KEY_INTERPOLATION, RenderingHints::VALUE_INTERPOLATION_BICUBIC)
graphics.draw_image(image, 0, 0, width, height, nil)
graphics.dispose

ImageIO.write(small, 'png', java.io.File.new(target))
puts "#{image.width}x#{image.height} -> #{width}x#{height}"
