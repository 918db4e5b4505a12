import java.io.FileNotFoundException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.Progressable;

/**
 * A site's own scheme, shelf://CONTAINER@HOST/PATH, whose files lie in fs.shelf.root/CONTAINER. As abfs:// does, it needs the
 * container. As an object store, it has no modes, and cannot rename over a file. It notes "PID@HOST USER PATH" in the file
 * "opened" for each file that is read, and writes to stdout as a careless library would.
 */
public class ShelfFileSystem extends FileSystem {
  private URI uri;
  private FileSystem local;
  private String root;

  @Override
  public void initialize(URI name, Configuration conf) throws IOException {
    super.initialize(name, conf);
    setConf(conf);
    if (name.getUserInfo() == null) {
      throw new IOException(name + " names no container");
    }
    uri = URI.create("shelf://" + name.getAuthority());
    local = getLocal(conf).getRawFileSystem();
    root = conf.get("fs.shelf.root");
  }

  private java.nio.file.Path file(Path path) {
    checkPath(path);
    System.out.println("shelf: " + path);
    return Paths.get(root, uri.getUserInfo(), path.toUri().getPath());
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    String line = String.join(" ", ManagementFactory.getRuntimeMXBean().getName(), UserGroupInformation.getCurrentUser().getUserName(),
        path.toUri().getPath());
    Files.write(Paths.get(root, "opened"), Collections.singleton(line), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    return local.open(new Path(file(path).toUri()), bufferSize);
  }

  @Override
  public FSDataOutputStream create(Path path, FsPermission permission, boolean overwrite, int bufferSize, short replication,
      long blockSize, Progressable progress) throws IOException {
    return new FSDataOutputStream(Files.newOutputStream(file(path), StandardOpenOption.CREATE_NEW), null);
  }

  @Override
  public FSDataOutputStream append(Path path, int bufferSize, Progressable progress) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    try {
      Files.move(file(from), file(to));
      return true;
    } catch (FileAlreadyExistsException | NoSuchFileException e) {
      return false;
    }
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return local.delete(new Path(file(path).toUri()), recursive);
  }

  @Override
  public boolean mkdirs(Path path, FsPermission permission) throws IOException {
    Files.createDirectories(file(path));
    return true;
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    String[] names = file(path).toFile().list();
    if (names == null) {
      return new FileStatus[] {getFileStatus(path)};
    }
    List<FileStatus> entries = new ArrayList<>();
    for (String name : names) {
      try {
        entries.add(getFileStatus(new Path(path, name)));
      } catch (FileNotFoundException e) {
        // It has been renamed meanwhile.
      }
    }
    return entries.toArray(new FileStatus[0]);
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    try {
      Map<String, Object> is = Files.readAttributes(file(path), "size,isDirectory");
      long modified = Files.getLastModifiedTime(file(path)).toMillis();
      return new FileStatus((Long) is.get("size"), (Boolean) is.get("isDirectory"), 1, 1 << 20, modified, makeQualified(path));
    } catch (NoSuchFileException e) {
      throw new FileNotFoundException(path.toString());
    }
  }

  @Override
  public URI getUri() {
    return uri;
  }

  @Override
  public Path getWorkingDirectory() {
    return new Path(uri + "/");
  }

  @Override
  public void setWorkingDirectory(Path path) {}
}
