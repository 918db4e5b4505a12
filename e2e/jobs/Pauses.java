import java.io.File;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Counts the words of one folder into another. Its second map makes a local file, and waits until that is removed. */
public class Pauses extends TokenCounterMapper {
  @Override
  protected void setup(Context context) throws IOException, InterruptedException {
    File marker = new File(context.getConfiguration().get("marker"));
    if (context.getTaskAttemptID().getTaskID().getId() == 1 && marker.createNewFile()) {
      while (marker.exists()) {
        Thread.sleep(100);
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance();
    job.getConfiguration().set("marker", args[2]);
    job.getConfiguration().set("mapreduce.job.reduce.slowstart.completedmaps", "1");
    job.setJarByClass(Pauses.class);
    job.setMapperClass(Pauses.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    System.exit(job.waitForCompletion(true) ? 0 : 1);
  }
}
