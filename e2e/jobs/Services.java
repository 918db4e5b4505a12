import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.service.api.records.Service;
import org.apache.hadoop.yarn.service.api.records.ServiceState;
import org.apache.hadoop.yarn.service.client.ServiceClient;

/**
 * Drives one YARN service. Its arguments are the service's name and the registry's ZooKeeper. It reads one command a line, and
 * answers each with the service's status.
 */
public class Services {
  public static void main(String[] args) throws Exception {
    String name = args[0];
    ServiceClient client = new ServiceClient();
    YarnConfiguration conf = new YarnConfiguration();
    conf.set("hadoop.registry.zk.quorum", args[1]);
    client.init(conf);
    client.start();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split(" ");
      switch (words[0]) {
        case "launch" -> client.actionLaunch(words[1], name, null, null);
        case "flex" -> client.actionFlex(name, Map.of(words[1], words[2]));
        case "upgrade" -> {
          Service next = client.loadAppJsonFromLocalFS(words[1], name, null, null);
          next.setState(ServiceState.EXPRESS_UPGRADING);
          client.actionUpgradeExpress(next);
        }
        case "stop" -> client.actionStop(name, true);
        case "status" -> Thread.sleep(200);
        default -> throw new IllegalArgumentException(line);
      }
      System.out.println("status " + client.getStatusString(name).replace('\n', ' '));
    }
    client.stop();
  }
}
