# Loaded into mspec by conformance.rb. Writes a line for each event as it happens, so a crash loses nothing.

class ConformanceRecorder
  RECORD = File.open(ENV.delete("CONFORMANCE_RECORD"), "ab")
  PID = Process.pid

  def before(state)
    @passed = @failed = false
    record("start", state.description)
  end

  def passed(*) = @passed = true

  def exception(state)
    @failed = true
    place = (state.exception.backtrace || []).grep(/_spec\.rb|shared/).first.to_s[%r{[^/]*:\d+}]
    description = state.it.to_s.empty? ? "outside an example" : "#{state.describe} #{state.it}"
    record("fail", description, "#{place} #{state.message.b}")
  end

  def after(state)
    record("pass", state.description) if @passed && !@failed
  end

  def finish = record("finish")

  private

  def record(*fields)
    line = fields.map { |field| field.b.tr("\t\r\n", " ").gsub(/0x\h{8,}/, "0x") }.join("\t")
    RECORD.syswrite("#{line}\n") if Process.pid == PID
  end
end

recorder = ConformanceRecorder.new
%i[before passed exception after finish].each { |event| MSpec.register(event, recorder) }
