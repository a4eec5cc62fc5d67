package pricing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;
import pricing.Checkout.Order;

class CheckoutTest {
    @Test
    void theBestDiscountApplies() throws Exception {
        List<Order> orders = List.of(
                new Order("a@example.com", 1, 100),
                new Order("a@example.com", 10, 100),
                new Order("b@university.example", 10, 100),
                new Order("b@university.example", 100, 100));
        assertEquals(List.of(100L, 950L, 900L, 8500L), Checkout.totals(orders));
    }
}
