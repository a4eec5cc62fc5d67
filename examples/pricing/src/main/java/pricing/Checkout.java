package pricing;

import dev.jacinth.Ruby;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Prices orders on a thread pool, by the rules in {@code rules.rb}. */
public final class Checkout {
    public record Order(String customer, int quantity, long unitCents) {}

    public interface Pricing {
        long totalCents(Order order);
    }

    private Checkout() {}

    static List<Long> totals(List<Order> orders) throws IOException {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        try (Ruby ruby = Ruby.builder().maxHeap(64 << 20).build()) {
            Pricing pricing = ruby.view(ruby.evalResource("rules.rb"), Pricing.class);
            List<CompletableFuture<Long>> pending = orders.stream()
                    .map(order -> CompletableFuture.supplyAsync(() -> pricing.totalCents(order), pool))
                    .toList();
            return pending.stream().map(CompletableFuture::join).toList();
        } finally {
            pool.shutdown();
        }
    }

    public static void main(String[] arguments) throws IOException {
        List<Order> orders = List.of(
                new Order("shop@example.com", 2, 1999),
                new Order("lab@university.example", 3, 1999),
                new Order("depot@example.com", 250, 1999));
        List<Long> totals = totals(orders);
        for (int index = 0; index < orders.size(); index++) {
            System.out.printf("%-24s %10.2f%n", orders.get(index).customer(), totals.get(index) / 100.0);
        }
    }
}
