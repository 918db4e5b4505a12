import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Counts the words of the first argument into the second, and prints the job's id and its counter of words. */
public class CountedWords {
  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance();
    job.getConfiguration().setBoolean("mapreduce.job.ubertask.enable", true);
    job.setMapperClass(TokenCounterMapper.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    boolean succeeded = job.waitForCompletion(true);
    long words = job.getCounters().findCounter(TaskCounter.MAP_OUTPUT_RECORDS).getValue();
    System.out.println(job.getJobID() + " succeeded=" + succeeded + " words=" + words);
  }
}
