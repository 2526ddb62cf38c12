import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Turns a bundle of certificates into a trust store. keytool would take a process for each. */
public class Trust {
    public static void main(String[] files) throws Exception {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate c : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(files[0]))) {
            store.setCertificateEntry("authority" + store.size(), c);
        }
        try (FileOutputStream out = new FileOutputStream(files[1])) {
            store.store(out, "changeit".toCharArray());
        }
    }
}
