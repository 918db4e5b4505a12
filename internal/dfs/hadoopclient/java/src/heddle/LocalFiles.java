package heddle;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.viewfs.ViewFileSystem;

/**
 * Refuses what leads to file:// under another scheme. A node checks a file:// source itself: that it is no device or pipe, and that it
 * does not hold the node's own cache. A wrapper would bypass those checks.
 */
final class LocalFiles {
  private LocalFiles() {}

  /** Passes a mount table, whose other mounts stay usable. refusePath checks each path on it. */
  static void refuseFileSystem(FileSystem fs, String scheme) throws IOException {
    if (!(fs instanceof ViewFileSystem) && wrapsLocal(fs)) {
      throw refusal(scheme);
    }
  }

  /** A path that does not exist yet is on the mount of its nearest ancestor that does. */
  static void refusePath(FileSystem fs, Path path) throws IOException {
    if (!(fs instanceof ViewFileSystem)) {
      return;
    }
    for (Path ancestor = path; ancestor != null; ancestor = ancestor.getParent()) {
      try {
        if (isLocal(fs.resolvePath(ancestor).toUri())) {
          throw refusal(path.toUri().getScheme());
        }
        return;
      } catch (FileNotFoundException e) {
        // Try its parent.
      }
    }
  }

  private static boolean wrapsLocal(FileSystem fs) {
    FileSystem[] children = fs.getChildFileSystems();
    return isLocal(fs.getUri())
        || children != null && Arrays.stream(children).anyMatch(child -> child != null && child != fs && wrapsLocal(child));
  }

  private static boolean isLocal(URI uri) {
    return "file".equalsIgnoreCase(uri.getScheme());
  }

  private static IOException refusal(String scheme) {
    return new Failures.Coded(Failures.PERMISSION, "on " + scheme + ":// it is among this machine's own files; name it with file://");
  }
}
