import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.Base64;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.token.delegation.AbstractDelegationTokenIdentifier;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.ClusterCLI;
import org.apache.hadoop.yarn.client.cli.LogsCLI;
import org.apache.hadoop.yarn.client.cli.NodeAttributesCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.webapp.util.WebServiceClient;

/** Runs a `yarn` command for each line of stdin, in one JVM, and answers with its exit status and its stdout in base 64. */
public class Commands {
  public static void main(String[] unused) throws Exception {
    PrintStream answers = System.out;
    WebServiceClient.initialize(new YarnConfiguration());
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      ByteArrayOutputStream output = new ByteArrayOutputStream();
      System.setOut(new PrintStream(output, true));
      int status = 1; // that of a JVM whose main throws
      try {
        status = run(line.split(" "));
      } catch (Exception e) {
        e.printStackTrace();
      }
      answers.println((status & 0xff) + " " + Base64.getEncoder().encodeToString(output.toByteArray()));
    }
    System.exit(0);
  }

  private static int run(String[] words) throws Exception {
    String[] args = Arrays.copyOfRange(words, 1, words.length);
    switch (words[0]) {
      case "node":
        return run(new NodeCLI(), args);
      case "queue":
        return run(new QueueCLI(), args);
      case "cluster":
        return run(new ClusterCLI(), args);
      case "nodeattributes":
        return ToolRunner.run(new NodeAttributesCLI(), args);
      case "rmadmin":
        return ToolRunner.run(new RMAdminCLI(), args);
      case "logs":
        LogsCLI logs = new LogsCLI();
        logs.setConf(new YarnConfiguration());
        return logs.run(args);
      case "daemonlog": // its class is not public, and its main ends the JVM
        var constructor = Class.forName("org.apache.hadoop.log.LogLevel$CLI").getDeclaredConstructor(Configuration.class);
        constructor.setAccessible(true);
        return ToolRunner.run((Tool) constructor.newInstance(new YarnConfiguration()), args);
      case "profiles":
      case "token":
        return callClient(words);
      default:
        return run(new ApplicationCLI(), ApplicationCLI.preProcessArgs(words));
    }
  }

  /** Makes the calls that no command makes. */
  private static int callClient(String[] words) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(new YarnConfiguration());
      client.start();
      if (words[0].equals("profiles")) {
        System.out.println(new TreeMap<>(client.getResourceProfiles()) + " " + client.getResourceProfile("small"));
      } else {
        var token = ConverterUtils.convertFromYarn(client.getRMDelegationToken(new Text(words[1])), new Text());
        var id = (AbstractDelegationTokenIdentifier) token.decodeIdentifier();
        System.out.println(token.getKind() + " of " + id.getOwner() + ", renewed by " + id.getRenewer());
      }
    }
    return 0;
  }

  private static int run(YarnCLI command, String[] args) throws Exception {
    command.setSysOutPrintStream(System.out);
    command.setSysErrPrintStream(System.err);
    return ToolRunner.run(command, args);
  }
}
