import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Counts the last digits of the first 5,000 squares, into the folder that the argument names. */
public class LastDigits {
  public static void main(String[] args) throws Exception {
    var flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    var ones = flink.fromSequence(1, 5000).map(n -> new long[] {n * n % 10, 1});
    var counts = ones.keyBy(row -> row[0]).reduce((a, b) -> new long[] {a[0], a[1] + b[1]});
    var sink = FileSink.forRowFormat(new Path(args[0]), new SimpleStringEncoder<String>()).build();
    counts.map(row -> row[0] + " " + row[1]).sinkTo(sink);
    flink.execute("last digits");
  }
}
