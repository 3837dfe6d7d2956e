package faultlens;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;

/** Loads new, unpatched copies of the project's classes, and shares the libraries with the warm JVM. */
final class ReloadingClassLoader extends ClassLoader {
    private final String[] directories;

    /**
     * {@code directories} holds pairs: a directory of class files, then the directory to report as their code
     * source.
     */
    ReloadingClassLoader(String[] directories) {
        super(ReloadingClassLoader.class.getClassLoader());
        this.directories = directories;
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        for (int index = 0; index < directories.length && !name.startsWith("java."); index += 2) {
            File file = new File(directories[index], name.replace('.', '/') + ".class");
            if (file.isFile()) return defineFromFile(name, file, new File(directories[index + 1]));
        }
        return super.loadClass(name, resolve);
    }

    private Class<?> defineFromFile(String name, File file, File origin) throws ClassNotFoundException {
        try {
            byte[] bytes = Files.readAllBytes(file.toPath());
            CodeSource source = new CodeSource(origin.toURI().toURL(), (Certificate[]) null);
            return defineClass(name, bytes, 0, bytes.length, new ProtectionDomain(source, null));
        } catch (IOException error) {
            throw new ClassNotFoundException(name, error);
        }
    }
}
