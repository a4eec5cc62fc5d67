import eu.maveniverse.maven.mima.context.Context;
import eu.maveniverse.maven.mima.context.ContextOverrides;
import eu.maveniverse.maven.mima.runtime.standalonestatic.StandaloneStaticRuntime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResult;
import org.eclipse.aether.resolution.DependencyRequest;
import org.eclipse.aether.transfer.AbstractTransferListener;
import org.eclipse.aether.transfer.TransferEvent;
import org.eclipse.aether.util.filter.DependencyFilterUtils;
import org.eclipse.aether.util.repository.SimpleArtifactDescriptorPolicy;
import org.eclipse.aether.util.repository.SimpleResolutionErrorPolicy;

/**
 * Asks Maven Resolver, with the user's settings, for what {@code jars.rb} wants. Gives the name, version and path of
 * each jar, or throws an IllegalArgumentException that says what is wrong.
 */
public final class Resolver implements Function<Map<String, Object>, List<List<String>>> {
    @Override
    public List<List<String>> apply(Map<String, Object> request) {
        List<Artifact> wanted =
                texts(request, "jars").stream().map(Resolver::artifact).toList();
        boolean isOffline = (Boolean) request.get("offline");
        Progress progress = (Boolean) request.get("progress") ? new Progress() : null;
        List<RemoteRepository> repositories = texts(request, "repositories").stream()
                .map(url -> new RemoteRepository.Builder("jarfile-" + url.replaceAll("^.*@|\\W+", "-"), "default", url)
                        .build())
                .toList();
        ContextOverrides overrides = ContextOverrides.create()
                .withUserSettings(true)
                .offline(isOffline ? true : null)
                .checksumPolicy(ContextOverrides.ChecksumPolicy.FAIL)
                .transferListener(progress)
                .build();
        try (Context context = new StandaloneStaticRuntime().create(overrides)) {
            return resolve(context, repositories, wanted, (Boolean) request.get("transitive")).stream()
                    .map(ArtifactResult::getArtifact)
                    .filter(artifact -> artifact.getExtension().equals("jar"))
                    .map(Resolver::describe)
                    .toList();
        } catch (RepositoryException | RuntimeException failure) {
            String subject = String.join(", ", texts(request, "jars"));
            String advice = isOffline ? "; run once without --offline" : "";
            throw new IllegalArgumentException("cannot resolve " + subject + ": " + reason(failure) + advice);
        } finally {
            if (progress != null) {
                progress.show("");
            }
        }
    }

    private static List<ArtifactResult> resolve(
            Context context, List<RemoteRepository> own, List<Artifact> wanted, boolean isTransitive)
            throws RepositoryException {
        var session = new DefaultRepositorySystemSession(context.repositorySystemSession());
        // A missing POM would silently drop dependencies, and a remembered failure would outlast its remedy.
        session.setArtifactDescriptorPolicy(new SimpleArtifactDescriptorPolicy(false, false));
        session.setResolutionErrorPolicy(new SimpleResolutionErrorPolicy(false, false));
        List<RemoteRepository> remotes =
                new ArrayList<>(context.repositorySystem().newResolutionRepositories(session, own));
        remotes.addAll(context.remoteRepositories());
        if (!isTransitive) {
            var requests = wanted.stream()
                    .map(artifact -> new ArtifactRequest(artifact, remotes, null))
                    .toList();
            return context.repositorySystem().resolveArtifacts(session, requests);
        }
        var roots = wanted.stream()
                .map(artifact -> new Dependency(artifact, "compile"))
                .toList();
        var request = new DependencyRequest(
                new CollectRequest(roots, null, remotes), DependencyFilterUtils.classpathFilter("runtime"));
        return context.repositorySystem().resolveDependencies(session, request).getArtifactResults();
    }

    /** The outermost message that says more than which step failed. */
    private static String reason(Throwable failure) {
        while (failure.getCause() != null
                && String.valueOf(failure.getMessage()).startsWith("Failed to ")) {
            failure = failure.getCause();
        }
        return failure.getMessage();
    }

    private static List<String> texts(Map<String, Object> request, String key) {
        List<String> texts = new ArrayList<>();
        ((List<?>) request.get(key)).forEach(text -> texts.add((String) text));
        return texts;
    }

    private static Artifact artifact(String coordinate) {
        String[] parts = coordinate.split(":");
        return new DefaultArtifact(
                parts[0], parts[1], parts.length > 3 ? parts[2] : "", "jar", parts[parts.length - 1]);
    }

    private static List<String> describe(Artifact artifact) {
        String classifier = artifact.getClassifier().isEmpty() ? "" : ":" + artifact.getClassifier();
        String name = artifact.getGroupId() + ":" + artifact.getArtifactId() + classifier;
        return List.of(name, artifact.getVersion(), artifact.getFile().getAbsolutePath());
    }

    /** Keeps one line of the terminal up to date. */
    private static final class Progress extends AbstractTransferListener {
        private static final int WIDTH = 20;

        @Override
        public void transferProgressed(TransferEvent event) {
            long size = event.getResource().getContentLength();
            int done = size > 0 ? (int) Math.min(WIDTH, WIDTH * event.getTransferredBytes() / size) : 0;
            String name = event.getResource().getResourceName().replaceAll(".*/|\\p{Cntrl}", "");
            show("[" + "#".repeat(done) + " ".repeat(WIDTH - done) + "] "
                    + name.substring(0, Math.min(name.length(), 50)));
        }

        synchronized void show(String line) {
            System.err.print("\r\033[K" + line);
        }
    }
}
