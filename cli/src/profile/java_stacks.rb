# Reads the flight recording that a profiled JVM has made. The result has, for each sample of a Java call that Ruby made,
# the names of its Java methods from that call inwards.
recording = Java::JdkJfr::FlightRecorder.flight_recorder.recordings.find { |known| known.name == 'jacinth-profile' }
file = Java::JavaNioFile::Files.create_temp_file('jacinth', '.jfr')
begin
  recording.dump(file)
  samples = Java::JdkJfrConsumer::RecordingFile.read_all_events(file).filter_map(&:stack_trace)
  samples.map do |trace|
    names = trace.frames.map { |frame| "#{frame.getMethod.type.name}.#{frame.getMethod.name}" }
    called = names.take_while { |name| !name.start_with?('dev.jacinth.') }.reverse
    called.drop_while { |name| name.start_with?('java.lang.reflect.', 'java.lang.invoke.', 'jdk.internal.reflect.') }
  end
ensure
  Java::JavaNioFile::Files.delete(file)
end
