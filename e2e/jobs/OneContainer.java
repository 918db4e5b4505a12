import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Submits an application, is its master, and runs the shell line that it is given in one container.
 * So it uses all three of Hadoop's clients, and all three kinds of token, in whichever version is on the class path.
 */
public class OneContainer {
  public static void main(String[] args) throws Exception {
    YarnClient client = started(YarnClient.createYarnClient());
    ApplicationSubmissionContext submission = client.createApplication().getApplicationSubmissionContext();
    submission.setUnmanagedAM(true);
    submission.setAMContainerSpec(launch(List.of()));
    ApplicationId id = client.submitApplication(submission);
    while (client.getAMRMToken(id) == null) {
      Thread.sleep(50);
    }
    UserGroupInformation.getCurrentUser().addToken(client.getAMRMToken(id));

    AMRMClient<AMRMClient.ContainerRequest> master = started(AMRMClient.createAMRMClient());
    NMClient nodes = started(NMClient.createNMClient());
    master.registerApplicationMaster("localhost", -1, "");
    master.addContainerRequest(new AMRMClient.ContainerRequest(Resource.newInstance(1024, 1), null, null, Priority.newInstance(0)));
    List<ContainerStatus> ended = List.of();
    while (ended.isEmpty()) {
      Thread.sleep(50);
      var response = master.allocate(0);
      for (Container container : response.getAllocatedContainers()) {
        nodes.startContainer(container, launch(List.of(args)));
      }
      ended = response.getCompletedContainersStatuses();
    }
    master.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    System.out.printf("%s: exit status %d, %s%n", id, ended.get(0).getExitStatus(), client.getApplicationReport(id).getFinalApplicationStatus());
    System.exit(0);
  }

  static <S extends org.apache.hadoop.service.Service> S started(S service) {
    service.init(new YarnConfiguration());
    service.start();
    return service;
  }

  static ContainerLaunchContext launch(List<String> command) {
    return ContainerLaunchContext.newInstance(null, null, command, null, null, null);
  }
}
